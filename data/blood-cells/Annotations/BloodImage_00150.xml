<annotation>
<filename>BloodImage_00150.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>139</xmin><ymin>6</ymin><xmax>202</xmax><ymax>74</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>197</xmin><ymin>19</ymin><xmax>208</xmax><ymax>30</ymax></bndbox></object>
</annotation>
