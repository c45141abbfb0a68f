<annotation>
<filename>BloodImage_00134.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>125</xmin><ymin>99</ymin><xmax>202</xmax><ymax>168</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>3</xmin><ymin>228</ymin><xmax>19</xmax><ymax>240</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>299</xmin><ymin>130</ymin><xmax>320</xmax><ymax>154</ymax></bndbox></object>
</annotation>
