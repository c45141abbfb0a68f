<annotation>
<filename>BloodImage_00350.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>89</xmin><ymin>143</ymin><xmax>206</xmax><ymax>240</ymax></bndbox></object>
</annotation>
